"""From a declaration to cases, an order of trials and an estimate. No server is reached."""
