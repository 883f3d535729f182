"""The numerical work behind the default fit and its forecasts."""
