"""The dashboards' pages: widgets and wording over the library, one module for each."""
