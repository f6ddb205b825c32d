; The Windows installer, for NSIS 3.08 or later. installer.py defines the names in capitals.

Target ${TARGET}
SetCompressor /SOLID lzma
; Large enough to see that the two programs are nearly the same file.
SetCompressorDictSize 32
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off
Name "medviewer"
OutFile "${SETUP}"
BrandingText "$(RESEARCH_ONLY)"

!include FileFunc.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh
!include "${REMOVAL}"

; Both editions share this key, so that one replaces the other.
!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\medviewer"
!define UNINSTALLER "medviewer-uninstall.exe"
!define STATUS_IN_USE 3
!define STATUS_BAD_FOLDER 4
!define STATUS_NO_RIGHTS 5
!define STATUS_OLD_WINDOWS 6

Var Switches
Var ChosenFolder
Var ForEveryone
Var EveryoneButton

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
Page custom AskForWhom TakeForWhom
!insertmacro MUI_PAGE_LICENSE "${LICENCE}"
!define MUI_COMPONENTSPAGE_NODESC
!insertmacro MUI_PAGE_COMPONENTS
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE CheckFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!define MUI_FINISHPAGE_RUN "$INSTDIR\medviewer.exe"
!define MUI_PAGE_CUSTOMFUNCTION_SHOW NeverRunAsAdministrator
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "$(WORK_STAYS)"
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!include texts.nsh

VIProductVersion "${VERSION}.0"
VIAddVersionKey /LANG=0 ProductName "medviewer"
VIAddVersionKey /LANG=0 FileDescription "medviewer setup"
VIAddVersionKey /LANG=0 FileVersion "${VERSION}"
VIAddVersionKey /LANG=0 LegalCopyright "MIT licence"

!macro Refuse status message
    MessageBox MB_ICONSTOP "${message}" /SD IDOK
    SetErrorLevel ${status}
    Abort
!macroend

!macro IfSwitch name
    ClearErrors
    ${GetOptions} $Switches "${name}" $0
    ${IfNot} ${Errors}
!macroend

; Without an administrator's rights, start again with them, and end as that run ends.
!macro BecomeAdministrator switches folder
    UserInfo::GetAccountType
    Pop $0
    ${If} $0 != "Admin"
        !insertmacro IfSwitch /ELEVATED
            !insertmacro Refuse ${STATUS_NO_RIGHTS} "$(NO_RIGHTS)"
        ${EndIf}
        StrCpy $1 "${switches} /ELEVATED"
        ${IfThen} ${Silent} ${|} StrCpy $1 "$1 /S" ${|}
        StrCpy $1 "$1 ${folder}"
        StrCpy $2 $EXEPATH
        ; ExecShellWait gives no exit status. This is a SHELLEXECUTEINFO that keeps the process.
        System::Call '*(&l4, i 0x40, p $HWNDPARENT, t "runas", t r2, t r1, p 0, p 1, p, p, p, p, p, p, p) p.r3'
        System::Call 'shell32::ShellExecuteExW(p r3) i.r0'
        ${If} $0 = 0
            !insertmacro Refuse ${STATUS_NO_RIGHTS} "$(NO_RIGHTS)"
        ${EndIf}
        HideWindow
        System::Call '*$3(i, i, p, p, p, p, p, p, p, p, p, p, p, p, p.r4)'
        System::Call 'kernel32::WaitForSingleObject(p r4, i -1)'
        System::Call 'kernel32::GetExitCodeProcess(p r4, *i.r0)'
        SetErrorLevel $0
        Quit
    ${EndIf}
!macroend

; Each version's uninstaller knows that version's files, so none is left to mix with the new ones.
!macro RemoveVersionIn folder
    ${DoWhile} ${FileExists} "${folder}\${UNINSTALLER}"
        StrCpy $0 ${STATUS_IN_USE}
        ExecWait '"${folder}\${UNINSTALLER}" /S _?=${folder}' $0
        ${If} $0 = 0
            Delete "${folder}\${UNINSTALLER}"
            ${Break}
        ${EndIf}
        ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(IN_USE)" /SD IDCANCEL IDRETRY`
            SetErrorLevel $0
            Abort
        ${EndIf}
    ${Loop}
!macroend

Section "medviewer"
    SectionIn RO
    Call CheckFolder
    !insertmacro RemoveVersionIn $INSTDIR
    ReadRegStr $1 SHCTX "${KEY}" InstallLocation
    ${If} $1 != ""
        !insertmacro RemoveVersionIn $1
        RMDir $1
    ${EndIf}

    ; These come first, so that an installation that is cut short can be removed or repeated.
    SetOutPath $INSTDIR
    WriteUninstaller "$INSTDIR\${UNINSTALLER}"
    WriteRegStr SHCTX "${KEY}" InstallLocation $INSTDIR
    WriteRegStr SHCTX "${KEY}" DisplayName "medviewer"
    WriteRegStr SHCTX "${KEY}" DisplayVersion "${VERSION}"
    WriteRegStr SHCTX "${KEY}" DisplayIcon "$INSTDIR\medviewer.exe"
    WriteRegStr SHCTX "${KEY}" Comments "$(RESEARCH_ONLY)"
    WriteRegStr SHCTX "${KEY}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
    WriteRegStr SHCTX "${KEY}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
    WriteRegDWORD SHCTX "${KEY}" EstimatedSize ${SIZE_KB}
    WriteRegDWORD SHCTX "${KEY}" NoModify 1
    WriteRegDWORD SHCTX "${KEY}" NoRepair 1

    File /r "${PROGRAM}\*"
    SetOutPath $INSTDIR
    CreateShortcut "$SMPROGRAMS\medviewer.lnk" "$INSTDIR\medviewer.exe"
    CreateShortcut "$SMPROGRAMS\medviewer manual.lnk" \
        "$INSTDIR\_internal\medviewer\resources\manual\index.html"
    CreateShortcut "$SMPROGRAMS\medviewer doctor.lnk" "$SYSDIR\cmd.exe" \
        '/k ""$INSTDIR\medviewer-cli.exe" doctor"'
    ; An earlier refusal may have set another.
    SetErrorLevel 0
SectionEnd

Section "$(DESKTOP_ICON)" DesktopIcon
    CreateShortcut "$DESKTOP\medviewer.lnk" "$INSTDIR\medviewer.exe"
SectionEnd

Function .onInit
    ${GetParameters} $Switches
    !insertmacro IfSwitch /VERYSILENT
        SetSilent silent
    ${EndIf}
    !insertmacro IfSwitch /SILENT
        SetSilent silent
    ${EndIf}
    ${IfNot} ${RunningX64}
    ${OrIfNot} ${AtLeastBuild} 17763
        !insertmacro Refuse ${STATUS_OLD_WINDOWS} "$(OLD_WINDOWS)"
    ${EndIf}
    SetRegView 64

    ; NSIS itself puts /D= in INSTDIR.
    StrCpy $ChosenFolder $INSTDIR
    !insertmacro IfSwitch /DIR=
        StrCpy $ChosenFolder $0
    ${EndIf}

    ReadRegStr $1 HKCU "${KEY}" InstallLocation
    ReadRegStr $2 HKLM "${KEY}" InstallLocation
    StrCpy $ForEveryone 0
    ${If} $1 == ""
    ${AndIf} $2 != ""
        StrCpy $ForEveryone 1
    ${EndIf}
    !insertmacro IfSwitch /CURRENTUSER
        StrCpy $ForEveryone 0
    ${EndIf}
    !insertmacro IfSwitch /ALLUSERS
        StrCpy $ForEveryone 1
        Call Prepare
    ${ElseIf} ${Silent}
        Call Prepare
    ${EndIf}
FunctionEnd

Function AskForWhom
    !insertmacro IfSwitch /ALLUSERS
        Abort
    ${EndIf}
    !insertmacro MUI_HEADER_TEXT "medviewer ${VERSION}" "$(FOR_WHOM)"
    nsDialogs::Create 1018
    Pop $0
    ${NSD_CreateRadioButton} 0 10u 100% 14u "$(FOR_ME)"
    Pop $0
    ${NSD_CreateRadioButton} 0 30u 100% 14u "$(FOR_EVERYONE)"
    Pop $EveryoneButton
    ${IfThen} $ForEveryone = 1 ${|} StrCpy $0 $EveryoneButton ${|}
    ${NSD_Check} $0
    nsDialogs::Show
FunctionEnd

Function TakeForWhom
    ${NSD_GetState} $EveryoneButton $ForEveryone
    Call Prepare
FunctionEnd

; Once it is known for whom: the rights, the folder, and what the last installation chose.
Function Prepare
    ${If} $ForEveryone = 1
        StrCpy $5 ""
        ${IfThen} $ChosenFolder != "" ${|} StrCpy $5 "/D=$ChosenFolder" ${|}
        !insertmacro BecomeAdministrator /ALLUSERS $5
        SetShellVarContext all
        StrCpy $INSTDIR "$PROGRAMFILES64\medviewer"
    ${Else}
        SetShellVarContext current
        StrCpy $INSTDIR "$LOCALAPPDATA\Programs\medviewer"
    ${EndIf}
    ReadRegStr $0 SHCTX "${KEY}" InstallLocation
    ${If} $0 != ""
        StrCpy $INSTDIR $0
        ${IfNot} ${FileExists} "$DESKTOP\medviewer.lnk"
            !insertmacro UnselectSection ${DesktopIcon}
        ${EndIf}
    ${EndIf}
    ${IfThen} $ChosenFolder != "" ${|} StrCpy $INSTDIR $ChosenFolder ${|}
FunctionEnd

Function CheckFolder
    StrLen $0 $INSTDIR
    IntOp $0 $0 + ${LONGEST_NAME}
    ${If} $0 > 258
        !insertmacro Refuse ${STATUS_BAD_FOLDER} "$(LONG_FOLDER)"
    ${EndIf}
    ; Every program that PyInstaller made has this file, and ours would overwrite its libraries.
    ${If} ${FileExists} "$INSTDIR\_internal\base_library.zip"
    ${AndIfNot} ${FileExists} "$INSTDIR\${UNINSTALLER}"
        !insertmacro Refuse ${STATUS_BAD_FOLDER} "$(TAKEN_FOLDER)"
    ${EndIf}
    ClearErrors
    CreateDirectory $INSTDIR
    GetTempFileName $0 $INSTDIR
    ${If} ${Errors}
        !insertmacro Refuse ${STATUS_BAD_FOLDER} "$(LOCKED_FOLDER)"
    ${EndIf}
    Delete $0
FunctionEnd

; The doctor's first work would go to the administrator's user folder.
Function NeverRunAsAdministrator
    ${If} $ForEveryone = 1
        ${NSD_Uncheck} $mui.FinishPage.Run
        ShowWindow $mui.FinishPage.Run ${SW_HIDE}
    ${EndIf}
FunctionEnd

Function un.onInit
    ${GetParameters} $Switches
    !insertmacro IfSwitch /VERYSILENT
        SetSilent silent
    ${EndIf}
    SetRegView 64
    ReadRegStr $0 HKLM "${KEY}" InstallLocation
    ${If} $0 == $INSTDIR
        !insertmacro BecomeAdministrator "" "_?=$INSTDIR"
        SetShellVarContext all
    ${EndIf}
FunctionEnd

; Windows lets nobody write to a running program. It is never ended: it may hold unsaved work.
!macro FailIfRunning program
    ${If} ${FileExists} "$INSTDIR\${program}"
        FileOpen $0 "$INSTDIR\${program}" a
        FileClose $0
    ${EndIf}
!macroend

Function un.DeleteFiles
    ClearErrors
    !insertmacro FailIfRunning medviewer.exe
    !insertmacro FailIfRunning medviewer-cli.exe
    ${If} ${Errors}
        SetErrors
        Return
    ${EndIf}
    !insertmacro DeleteFiles
FunctionEnd

Section Uninstall
    StrCpy $1 0
    ${Do}
        Call un.DeleteFiles
        ${IfNotThen} ${Errors} ${|} ${Break} ${|}
        ; A virus scanner holds a file for a moment.
        IntOp $1 $1 + 1
        ${If} $1 < 4
            Sleep 700
        ${ElseIfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(IN_USE)" /SD IDCANCEL IDRETRY`
            SetErrorLevel ${STATUS_IN_USE}
            Abort
        ${EndIf}
    ${Loop}
    !insertmacro RemoveEmptyFolders

    ReadRegStr $0 SHCTX "${KEY}" InstallLocation
    ${If} $0 == $INSTDIR
        Delete "$SMPROGRAMS\medviewer.lnk"
        Delete "$SMPROGRAMS\medviewer manual.lnk"
        Delete "$SMPROGRAMS\medviewer doctor.lnk"
        Delete "$DESKTOP\medviewer.lnk"
        DeleteRegKey SHCTX "${KEY}"
    ${EndIf}
    Delete "$INSTDIR\${UNINSTALLER}"
    RMDir $INSTDIR
    SetErrorLevel 0
SectionEnd
