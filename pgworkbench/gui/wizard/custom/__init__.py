"""The pages and editors with which a user builds their own experiment."""
