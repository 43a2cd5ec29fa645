"""The compiled core. Its sources are under src/; nothing here is public."""
