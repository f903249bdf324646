//! Puts the stock phrases of compilers, linkers, make and shells into GNU's English, so that one pattern serves them all.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::ascii_regex;

/// A phrase in other languages or tools, and in GNU's English. The first rows go first.
#[rustfmt::skip]
const PHRASES: &[(&str, &str)] = &[
    (
        r"(?:schwerwiegender Fehler|erreur fatale|error fatal|errore fatale|erro fatal|致命错误|嚴重錯誤|致命的エラー|фатальная ошибка)(?: |\xc2\xa0)?(?::|：)",
        "fatal error: ",
    ),
    (r"(?:Fehler|erreur|errore|\berro|错误|錯誤|エラー|오류|ошибка|błąd)(?: |\xc2\xa0)?(?::|：)", "error: "),
    (r"\] (?:Fehler|Erreur|Errore|Erro|错误|錯誤|エラー|오류|Ошибка|Błąd) (\d)", "] Error $1"),
    (
        "没有那个文件或目录|沒有此一檔案或目錄|そのようなファイルやディレクトリはありません|그런 파일이나 디렉터리가 없습니다|\
         Нет такого файла или каталога|Datei oder Verzeichnis nicht gefunden|Aucun fichier ou dossier de ce (?:type|nom)|\
         No existe el (?:archivo|fichero) o el directorio|Arquivo ou diretório (?:inexistente|não encontrado)|\
         File o directory non esistente|Nie ma takiego pliku ani katalogu|Böyle bir dosya ya da dizin yok",
        "No such file or directory",
    ),
    (
        "未找到命令|命令未找到|找不到命令|コマンドが見つかりません|명령을 찾을 수 없습니다|명령어를 찾을 수 없음|команда не найдена|\
         (?:Kommando|Befehl) nicht gefunden|[Cc]ommande introuvable|orden no encontrada|no se encontró la orden|\
         [Cc]omando não encontrado|comando non trovato",
        "command not found",
    ),
    (
        "不是内部或外部命令|不是內部或外部命令|은\\(는\\) 내부|は、内部コマンド|не является внутренней|ist entweder falsch geschrieben|\
         n(?:'|’)est pas reconnu en tant que|no se reconoce como|não é reconhecido como",
        " is not recognized as ",
    ),
    ("已杀死|Getötet|Убито|Processus arrêté|죽었음", "Killed"),
    ("权限不够|Keine Berechtigung|Permission non accordée|Отказано в доступе|許可がありません", "Permission denied"),
    ("没有规则可以创建“(.+?)”需要的目标“(.+?)”", "No rule to make target '$2', needed by '$1'"),
    ("没有规则可制作目标“(.+?)”，由", "No rule to make target '$1', needed by "),
    ("Keine Regel vorhanden, um das Ziel (?:„|»)(.+?)(?:“|«),(?: benötigt von)?", "No rule to make target '$1', needed by "),
    ("没有规则可(?:以创建|制作)目标|Aucune règle pour fabriquer la cible|Нет правила для сборки цели", "No rule to make target "),
    ("对‘(.+?)’未定义的引用", "undefined reference to '$1'"),
    ("`([^`]+?)' に対する定義されていない参照です", "undefined reference to '$1'"),
    ("[Nn]icht definierter Verweis auf|référence indéfinie vers|referencia a (`.+') sin definir", "undefined reference to $1"),
    (r"ld: (-l\S+) が見つかりません", "ld: cannot find $1"),
    ("認識できないコマンドラインオプション|无法识别的命令行选项", "unrecognized command line option "),
    ("ld: (?:找不到|no se puede encontrar|ne peut (?:pas )?trouver)", "ld: cannot find "),
    // Otherwise the loader's words.
    (r"(?:ld\.lld|mold): error: undefined symbol: (.+?)(\s*(?:>>>|$))", "ld: undefined reference to '$1'$2"),
    (r"(?:ld\.lld|mold): error: duplicate symbol: (.+?)(\s*(?:>>>|$))", "ld: multiple definition of '$1'$2"),
    // "gcc-11:" would be taken for a host's prefix.
    (r"(gcc|g\+\+|clang)-\d+: ((?:fatal )?error:)", "$1: $2"),
];

static ANY: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(&PHRASES.iter().map(|row| row.0).collect::<Vec<_>>().join("|")));
static EACH: LazyLock<Vec<Regex>> = LazyLock::new(|| PHRASES.iter().map(|row| ascii_regex(row.0)).collect());

pub(super) fn in_gnus_english(line: &[u8]) -> Cow<'_, [u8]> {
    if !ANY.is_match(line) {
        return line.into();
    }
    let translate = |line: Vec<u8>, (phrase, row): (&Regex, &(&str, &str))| {
        phrase.replace_all(&line, row.1.as_bytes()).into_owned()
    };
    EACH.iter().zip(PHRASES).fold(line.to_vec(), translate).into()
}
