"""Relations between columns that every sampled row keeps. They work on a table with one number a cell."""
