// Finding a student by name, in any order and without accents, or by the start of their id.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ß: "ss", æ: "ae", œ: "oe", ı: "i", ħ: "h" };

function wordsOf(text) {
  const plain = text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’ʼ]/gu, "");
  return plain.replace(/\P{ASCII}/gu, (letter) => PLAIN_LETTERS[letter] ?? letter).match(/[\p{L}\p{N}]+/gu) ?? [];
}

let nameWords;

// A function that says whether a student is one that `query` asks for.
function matcher(query) {
  const typed = query.trim().toLowerCase();
  if (!typed) return () => true;
  nameWords ??= data.names.map(wordsOf);
  const words = wordsOf(typed);
  const named = (own) =>
    own.join("").includes(words.join("")) || words.every((word) => own.some((each) => each.startsWith(word)));
  return (student) =>
    (words.length > 0 && named(nameWords[student])) || data.ids?.[student].toLowerCase().startsWith(typed);
}
