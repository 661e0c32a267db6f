"""`recall browse`, on Textual. Only that command imports this. Widgets get `Text`, so nothing is read as markup."""
