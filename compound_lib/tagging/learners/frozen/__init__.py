"""The default tagger: a light network on a frozen encoder, and on spelling."""
