@echo off
rem The coppice command of a packaged app, run by the Node inside it.
setlocal
set ELECTRON_RUN_AS_NODE=1
"%~dp0..\..\Coppice.exe" "%~dp0..\app\out\main\coppice.js" %*
exit /b %ERRORLEVEL%
