"""The two papers, as arrays in and arrays out."""
