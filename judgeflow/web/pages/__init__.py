"""The app's pages. A GET renders one, and a POST stores an answer."""
