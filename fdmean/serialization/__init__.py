"""The versioned JSON format of saved results."""
