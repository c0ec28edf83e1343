"""Will this migration block my traffic?"""
