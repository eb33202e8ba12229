"""What every layer shares: settings, measures, column names, paths and safe writing."""
