"""Does it hold my real traffic?"""
