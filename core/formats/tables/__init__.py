"""Users' tables: CSV, JSON, Parquet and spreadsheets, as named columns of text."""
