"""Tasks whose labels are certain, which may call each other, and the stages that work on them."""
