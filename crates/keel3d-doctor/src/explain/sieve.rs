//! Tells in one pass which of many patterns a text may hold, by words that each cannot match without.
//!
//! One automaton for them all would need a new state, of thousands of threads, for nearly every byte of a varied log.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};
use rustc_hash::FxHashMap;

/// Shorter words are all over any text.
const SHORTEST: usize = 3;

/// The words that a text must hold, by their numbers.
enum Need {
    Word(usize),
    All(Vec<Need>),
    Any(Vec<Need>),
}

impl Need {
    fn of(pattern: &Hir, words: &mut FxHashMap<Box<[u8]>, usize>) -> Self {
        match pattern.kind() {
            HirKind::Literal(word) if word.0.len() >= SHORTEST => {
                let next = words.len();
                Self::Word(*words.entry(word.0.clone()).or_insert(next))
            }
            HirKind::Capture(group) => Self::of(&group.sub, words),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of(&repeated.sub, words),
            HirKind::Concat(parts) => Self::All(parts.iter().map(|part| Self::of(part, words)).collect()),
            HirKind::Alternation(choices) => Self::Any(choices.iter().map(|choice| Self::of(choice, words)).collect()),
            _ => Self::All(Vec::new()),
        }
    }

    fn is_met(&self, is_found: &[bool]) -> bool {
        match self {
            Self::Word(word) => is_found[*word],
            Self::All(needs) => needs.iter().all(|need| need.is_met(is_found)),
            Self::Any(needs) => needs.iter().any(|need| need.is_met(is_found)),
        }
    }
}

pub(super) struct Sieve {
    words: AhoCorasick,
    needs: Vec<Need>,
}

impl Sieve {
    pub fn new<'a>(patterns: impl Iterator<Item = &'a str>) -> Self {
        let mut syntax = ParserBuilder::new();
        syntax.unicode(false).utf8(false);
        let mut words = FxHashMap::default();
        let patterns = patterns.map(|pattern| syntax.build().parse(pattern).expect("the patterns are constants"));
        let needs = patterns.map(|pattern| Need::of(&pattern, &mut words)).collect();
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort_by_key(|&(_, number)| number);
        let words = words.iter().map(|(word, _)| word);
        let words = AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(words).expect("the words are few");
        Self { words, needs }
    }

    /// The indices of the patterns that may match, in order.
    pub fn candidates(&self, text: &[u8]) -> impl Iterator<Item = usize> {
        let mut is_found = vec![false; self.words.patterns_len()];
        for word in self.words.find_overlapping_iter(text) {
            is_found[word.pattern()] = true;
        }
        (0..self.needs.len()).filter(move |&index| self.needs[index].is_met(&is_found))
    }
}

#[cfg(test)]
mod tests {
    use super::Sieve;

    #[test]
    fn no_pattern_that_matches_is_left_out() {
        let patterns = [
            "aba(c|d)?bab",
            "(abc|c+dda)b*",
            "(aaa|b?)c{2,3}",
            "^abd|[cd]+bbb$",
            "d(abc){0,2}dab",
            "(aab|bcd)(ddd|cab)+",
        ];
        let sieve = Sieve::new(patterns.into_iter());
        let regexes = patterns.map(crate::ascii_regex);
        for number in 0..4usize.pow(7) {
            let text: Vec<_> = (0..7).map(|digit| b"abcd"[number >> (2 * digit) & 3]).collect();
            let candidates: Vec<_> = sieve.candidates(&text).collect();
            assert!((0..patterns.len()).all(|index| !regexes[index].is_match(&text) || candidates.contains(&index)));
        }
        assert_eq!(sieve.candidates(b"aba, aab").collect::<Vec<_>>(), [2]);
    }
}
