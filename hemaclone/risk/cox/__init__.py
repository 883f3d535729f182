"""The weighted random-effects Cox model of Abelson et al."""
