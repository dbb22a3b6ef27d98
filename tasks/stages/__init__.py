"""The stages of the build, and what each depends on. Their work is done in ../builders/."""
