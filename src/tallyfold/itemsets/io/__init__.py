"""Reading baskets from files, frames, matrices and lists."""
