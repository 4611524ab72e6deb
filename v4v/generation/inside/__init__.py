"""Scripts that run in a workspace. They import nothing from `v4v`."""
