"""The web server: its guard, signing in, and the routes that bypass Streamlit."""
