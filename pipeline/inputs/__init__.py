"""Files as people have them: found, unpacked, decoded and cut into records."""
