"""The experiment toast-compression, and its reader of documents."""
