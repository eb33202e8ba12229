"""What a user describes: procedures, the factors that vary them, and the questions asked of the results."""
