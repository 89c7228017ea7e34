"""The methods that ACR and GR are compared with, outside peers too."""
