"""How the subtypes differ: in survival, mutations, genes and pathways."""
