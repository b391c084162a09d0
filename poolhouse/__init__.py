"""The Django project: settings, URLs, commands, and the pages and operations that span apps."""
