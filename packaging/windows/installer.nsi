; The Windows installer. It installs for one user, and so needs no administrator.
; packaging/release/windows.py defines VERSION, BUNDLE, KILOBYTES, ICON, OUTPUT and perhaps SIGNER.

; NSIS for Windows has only 32-bit stubs, and a 64-bit Wine runs only 64-bit ones.
!if /FileExists "${NSISDIR}/Stubs/lzma_solid-amd64-unicode"
    Target amd64-unicode
!else
    Unicode true
!endif

!include MUI2.nsh
!include LogicLib.nsh

!define WINDOW "$INSTDIR\pgworkbench-window.exe"
!define CLASSES "Software\Classes"
!define FILE_TYPE "pgworkbench.results"
!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\pgworkbench"
!define ASSOCIATIONS_CHANGED 0x08000000

Name "pgworkbench"
OutFile "${OUTPUT}"
RequestExecutionLevel user
ManifestDPIAware true
SetCompressor /SOLID lzma
InstallDir "$LOCALAPPDATA\Programs\pgworkbench"
InstallDirRegKey HKCU "${UNINSTALL}" InstallLocation
BrandingText "pgworkbench ${VERSION}"

!ifdef SIGNER
    !finalize '${SIGNER} "%1"' = 0
    !uninstfinalize '${SIGNER} "%1"' = 0
!endif

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_WELCOMEPAGE_TEXT "This installs pgworkbench ${VERSION} for you alone, and needs no \
administrator.$\r$\n$\r$\nIf you have an earlier version, your library and servers stay as they are."
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "This removes the program. Your library, servers and sandboxes \
stay in $LOCALAPPDATA\pgworkbench."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A program that runs cannot be opened for writing. Taking its files away would break its run.
!macro WaitUntilClosed program
    ${DoWhile} ${FileExists} "${program}"
        ClearErrors
        FileOpen $0 "${program}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${ExitDo}
        ${EndIf}
        MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "pgworkbench is running. Close it, then try \
again." /SD IDCANCEL IDRETRY +2
        Abort "pgworkbench is running."
    ${Loop}
!macroend

; Only what is ours, since /D may have named a folder that holds other things.
!macro RemoveProgram
    !insertmacro WaitUntilClosed "${WINDOW}"
    !insertmacro WaitUntilClosed "$INSTDIR\pgworkbench.exe"
    ${If} ${FileExists} "$INSTDIR\pgworkbench.exe"
        RMDir /r "$INSTDIR\_internal"
        Delete "$INSTDIR\pgworkbench.exe"
        Delete "${WINDOW}"
        Delete "$INSTDIR\LICENSE"
        Delete "$INSTDIR\THIRD-PARTY-LICENSES.txt"
    ${EndIf}
!macroend

!macro TellExplorer
    System::Call "shell32::SHChangeNotify(i ${ASSOCIATIONS_CHANGED}, i 0, p 0, p 0)"
!macroend

Section
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    File /r "${BUNDLE}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"

    SetOutPath "$PROFILE" ; The shortcut's working folder, where a file dialog begins.
    CreateShortcut "$SMPROGRAMS\pgworkbench.lnk" "${WINDOW}"

    WriteRegStr HKCU "${CLASSES}\.pgwb" "" "${FILE_TYPE}"
    WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}" "" "pgworkbench results"
    WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\DefaultIcon" "" '"${WINDOW}",0'
    WriteRegStr HKCU "${CLASSES}\${FILE_TYPE}\shell\open\command" "" '"${WINDOW}" open "%1"'
    !insertmacro TellExplorer

    WriteRegStr HKCU "${UNINSTALL}" DisplayName "pgworkbench"
    WriteRegStr HKCU "${UNINSTALL}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL}" DisplayIcon "${WINDOW}"
    WriteRegStr HKCU "${UNINSTALL}" Publisher "The pgworkbench project"
    WriteRegStr HKCU "${UNINSTALL}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${UNINSTALL}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegStr HKCU "${UNINSTALL}" QuietUninstallString '"$INSTDIR\uninstall.exe" /S'
    WriteRegDWORD HKCU "${UNINSTALL}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD HKCU "${UNINSTALL}" NoModify 1
    WriteRegDWORD HKCU "${UNINSTALL}" NoRepair 1
SectionEnd

Section Uninstall
    !insertmacro RemoveProgram
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\pgworkbench.lnk"

    ReadRegStr $0 HKCU "${CLASSES}\.pgwb" ""
    ${If} $0 == "${FILE_TYPE}"
        DeleteRegKey HKCU "${CLASSES}\.pgwb"
    ${EndIf}
    DeleteRegKey HKCU "${CLASSES}\${FILE_TYPE}"
    DeleteRegKey HKCU "${UNINSTALL}"
    !insertmacro TellExplorer
SectionEnd
