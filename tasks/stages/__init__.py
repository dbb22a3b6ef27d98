"""The stages of the build. Each imports its logic inside `build`, so that planning is quick."""
