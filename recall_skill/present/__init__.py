"""Stage 4: excerpts, reasons and listings, put together as a reply."""
