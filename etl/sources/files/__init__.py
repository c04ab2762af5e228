"""Users' own files: address lists, tables and other tools' exports."""
