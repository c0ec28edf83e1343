@rem Build the installer and the archive into dist\, or into the folder that is given.
@"%~dp0bootstrap.cmd" build %*
