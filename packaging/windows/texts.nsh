; The installer speaks Chinese on a Chinese Windows, and English on any other.

!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

!macro Text name english chinese
    LangString ${name} ${LANG_ENGLISH} "${english}"
    LangString ${name} ${LANG_SIMPCHINESE} "${chinese}"
!macroend

!insertmacro Text RESEARCH_ONLY \
    "For research use; not a medical device" \
    "仅供研究使用，非医疗器械"
!insertmacro Text FOR_WHOM \
    "Who will use it on this computer?" \
    "这台电脑上谁将使用本程序？"
!insertmacro Text FOR_ME \
    "Only me" \
    "仅我自己"
!insertmacro Text FOR_EVERYONE \
    "Everyone (needs an administrator)" \
    "所有用户（需要管理员权限）"
!insertmacro Text DESKTOP_ICON \
    "Desktop shortcut" \
    "桌面快捷方式"
!insertmacro Text WORK_STAYS \
    "This removes the program. Your images, annotations, reports, models and settings stay." \
    "将卸载本程序。您的图像、标注、报告、模型和设置都会保留。"
!insertmacro Text IN_USE \
    "medviewer is running, or one of its files is in use. Close it for every user, then try again." \
    "medviewer 正在运行，或其文件正被占用。请所有用户关闭本程序后重试。"
!insertmacro Text NO_RIGHTS \
    "An installation for everyone needs an administrator." \
    "更改供所有用户使用的安装需要管理员权限。"
!insertmacro Text OLD_WINDOWS \
    "medviewer needs 64-bit Windows 10, version 1809 or later." \
    "medviewer 需要 64 位 Windows 10（1809 或更高版本）。"
!insertmacro Text LONG_FOLDER \
    "This folder's path is too long for Windows. Choose a shorter one." \
    "此文件夹的路径过长。请选择较短的路径。"
!insertmacro Text TAKEN_FOLDER \
    "This folder holds a program that this installer did not put there. Remove that first, or choose another folder." \
    "此文件夹中已有并非由本安装程序安装的程序。请先将其卸载，或选择其他文件夹。"
!insertmacro Text LOCKED_FOLDER \
    "You cannot write to this folder. Choose another one." \
    "无法写入此文件夹。请选择其他文件夹。"
