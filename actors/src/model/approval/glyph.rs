//! Which characters a reader can trust their eyes on, taken one at a time.

use std::iter::once;

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{
    EmojiStatus, GeneralCategory, GeneralCategoryGroup, UnicodeEmoji, UnicodeGeneralCategory,
};
use unicode_script::{Script, UnicodeScript};
use unicode_security::general_security_profile::IdentifierType;
use unicode_security::mixed_script::AugmentedScriptSet;
use unicode_security::{GeneralSecurityProfile, skeleton};

/// How much typography a string may keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// A machine acts on it, so a curly quote must not pass for one that a shell would honour.
    Exact,
    /// People read it.
    Prose,
}

/// Too common to escape, and unlike ASCII, though Unicode lists many as look-alikes or variants.
const EVERYDAY: &str = "©®™°±²³¹¼½¾ªºµ§¶¿¡«»•÷≠≤≥≈∞←↑→↓↔⇒✓✔✗✘★☆●○■□▲▼▶◀№℃\
                        、。「」『』【】《》〈〉・～（），：；！？،؛؟ำຳև";
/// Likewise, but near enough to ASCII to mislead in a command or a path.
const TYPOGRAPHY: &str = "‘’“”„—…×─│";

/// Whether `c` may stand for itself, as far as can be told without its neighbours.
pub(super) fn is_plain(c: char, style: Style) -> bool {
    if c.is_ascii() {
        return c.is_ascii_graphic();
    }
    if resembles_marker(c) || is_blank(c) {
        return false;
    }
    let is_fullwidth = matches!(c, '\u{ff01}'..='\u{ff5e}');
    let is_korean_letter = matches!(c, 'ㄱ'..='ㅣ');
    if EVERYDAY.contains(c) || is_korean_letter {
        return true;
    }
    if TYPOGRAPHY.contains(c) || is_fullwidth {
        return style == Style::Prose;
    }
    match c.general_category_group() {
        GeneralCategoryGroup::Other | GeneralCategoryGroup::Separator => false,
        _ if is_word_part(c) => is_plain_in_word(c),
        // These are drawn wide and in colour, unlike their twins.
        _ if c.emoji_status() == EmojiStatus::EmojiPresentation => true,
        _ => is_plain_symbol(c),
    }
}

/// Whether `c` is punctuation of the script that `previous` is written in, like a danda.
pub(super) fn punctuates(c: char, previous: char) -> bool {
    let is_native = |c: char| !c.script_extension().contains_script(Script::Latin);
    c.general_category_group() == GeneralCategoryGroup::Punctuation
        && is_native(c)
        && is_native(previous)
        && share_script(c, previous)
        && !resembles_marker(c)
        && once(c).nfkc().eq([c])
}

/// Whether a reader would see `mark` when it is drawn on `base`.
pub(super) fn shows_on(mark: char, base: char) -> bool {
    // A dot above vanishes into an `i`, and accents take the dot's place.
    let is_hidden = mark == '\u{307}' || matches!(base, 'ı' | 'ȷ');
    !is_hidden
        && base.general_category_group() == GeneralCategoryGroup::Letter
        && share_script(mark, base)
}

pub(super) fn is_word_part(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    use GeneralCategoryGroup::{Letter, Mark, Number};
    matches!(c.general_category_group(), Letter | Mark | Number)
}

pub(super) fn is_mark(c: char) -> bool {
    !c.is_ascii() && c.general_category_group() == GeneralCategoryGroup::Mark
}

/// Whether a word's letters come from scripts that can pass for one another.
pub(super) fn mixes_scripts(word: &str) -> bool {
    let mut scripts = AugmentedScriptSet::default();
    for c in word.chars().filter(|c| can_pose(*c)) {
        scripts.intersect_with(c.into());
    }
    // ASCII digits go with every script, so an impostor among them needs its own check.
    let poses_as_digit = |c| {
        foreign_script(c).is_some() && looks_like(c, |twin| matches!(twin, '0'..='9' | 'O' | 'l'))
            || !c.is_ascii() && c.general_category() == GeneralCategory::DecimalNumber
    };
    scripts.is_empty()
        || word.contains(|c: char| c.is_ascii_digit()) && word.contains(poses_as_digit)
}

/// The script to name for `c` in a word that mixes them. Latin goes without saying.
pub(super) fn foreign_script(c: char) -> Option<Script> {
    let script = c.script();
    let is_foreign = !matches!(script, Script::Latin | Script::Common | Script::Inherited);
    (is_foreign && can_pose(c)).then_some(script)
}

/// Some scripts run into Latin words with no space between, and look nothing like them.
fn can_pose(c: char) -> bool {
    use Script::{Bopomofo, Han, Hangul, Hiragana, Katakana, Khmer, Lao, Thai};
    let runs_on = |script| {
        matches!(script, Han | Hiragana | Katakana | Hangul | Bopomofo | Thai | Lao | Khmer)
    };
    c.is_ascii()
        || !c.script_extension().iter().any(runs_on)
        || c.script_extension().contains_script(Script::Latin)
        || looks_like(c, |twin| twin.is_ascii_alphanumeric())
}

fn is_plain_in_word(c: char) -> bool {
    let poses_as_punctuation = match c.general_category() {
        GeneralCategory::EnclosingMark => return false,
        GeneralCategory::ModifierLetter => true,
        GeneralCategory::OtherLetter => c.script() == Script::Latin,
        _ => false,
    };
    if poses_as_punctuation && looks_like_ascii(c) {
        return false;
    }
    if c.identifier_allowed() {
        return true;
    }
    use IdentifierType::{Default_Ignorable, Deprecated, Not_NFKC};
    // A rare letter is fine unless its twin is of the same script, where no mixing would show it.
    !matches!(c.identifier_type(), None | Some(Default_Ignorable | Deprecated | Not_NFKC))
        && (is_prototype(c) || !looks_like(c, |twin| share_script(c, twin)))
}

/// Of each family of look-alike symbols only one is plain, and ASCII wins.
fn is_plain_symbol(c: char) -> bool {
    once(c).nfkc().eq([c])
        && match c.general_category() {
            GeneralCategory::DashPunctuation | GeneralCategory::ConnectorPunctuation => false,
            GeneralCategory::CurrencySymbol => !looks_like_ascii(c),
            _ if matches!(c, '┌' | '├' | '═') => true,
            _ => is_prototype(c),
        }
}

/// The renderer's `⟦`, `⟧`, `▌` and `⇥`, and whatever might be taken for them.
fn resembles_marker(c: char) -> bool {
    matches!(c,
        '⟦' | '⟧' | '〚' | '〛' | '〖' | '〗' | '⟬' | '⟭' | '⁅' | '⁆' | '⦃'..='⦐' | '⹕'..='⹘'
        | '\u{2580}'..='\u{2590}' | '\u{2594}'..='\u{259f}' | '\u{1fb00}'..='\u{1fbff}'
        | '\u{1cc00}'..='\u{1ceff}' | '┃' | '▮' | '❘'..='❚' | '⎸' | '⎹'
        | '⇥' | '⭲' | '⭾' | '↹' | '⤠' | '⇰')
}

/// Letters, marks and symbols that draw nothing, though no property says so.
fn is_blank(c: char) -> bool {
    matches!(
        c,
        '\u{2800}' | '\u{2d7f}' | '\u{303f}' | '\u{fffc}' | '\u{13440}'
            ..='\u{13442}' | '\u{16fe4}' | '\u{1d159}'
    )
}

/// Whether `c` is the one that Unicode picked to stand for its look-alikes.
fn is_prototype(c: char) -> bool {
    skeleton(c.encode_utf8(&mut [0; 4])).eq(once(c).nfd())
}

fn looks_like(c: char, is_twin: impl Fn(char) -> bool) -> bool {
    skeleton(c.encode_utf8(&mut [0; 4])).all(is_twin)
}

fn looks_like_ascii(c: char) -> bool {
    looks_like(c, |twin| twin.is_ascii())
}

fn share_script(a: char, b: char) -> bool {
    !a.script_extension().intersection(b.script_extension()).is_empty()
}
