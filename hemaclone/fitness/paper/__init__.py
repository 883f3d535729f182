"""The methods of Robertson et al., where the default fit differs from them."""
