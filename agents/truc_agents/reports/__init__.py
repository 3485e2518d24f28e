"""Results laid out for people: tables, plots and pages."""
