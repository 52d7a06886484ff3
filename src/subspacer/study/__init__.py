"""The only wiring: settings, a table and observers go in, and a result comes out."""
