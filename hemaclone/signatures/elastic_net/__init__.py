"""The multinomial elastic net that the signatures are learned with."""
