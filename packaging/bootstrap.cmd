@echo off
rem Shared by start.cmd, check.cmd and build.cmd: find Python 3.11 or later, and hand over to it.
setlocal
if not defined PYTHON set "PYTHON=python"
for %%p in ("%PYTHON%" "python" "py") do (
    %%p -c "import sys; sys.exit(sys.version_info < (3, 11))" >nul 2>nul && set "found=%%~p" && goto run
)
echo pgworkbench needs Python 3.11 or later. Install it, or name it in PYTHON. 1>&2
exit /b 2

:run
"%found%" -B "%~dp0bootstrap" %*
exit /b %errorlevel%
