//! Breaks a label into lines, since SVG does not.

/// A generous guess at a character's width in pixels, as the browser chooses the font.
fn width(c: char) -> usize {
    match c {
        ' ' | 'i' | 'j' | 'l' | '.' | ',' | '\'' => 5,
        'M' | 'W' | 'm' | 'w' | '@' | '%' => 14,
        'a'..='z' | '-' => 8,
        ..='\u{24f}' => 10,
        _ => 16,
    }
}

/// Lines of at most `room` pixels. A word is broken only if it is longer than that.
pub fn lines(text: &str, room: usize) -> Vec<String> {
    let measure = |text: &str| text.chars().map(width).sum::<usize>();
    let (mut lines, mut line) = (Vec::new(), String::new());
    for word in text.split_inclusive(' ') {
        if !line.is_empty() && measure(&line) + measure(word.trim_end()) > room {
            lines.push(std::mem::take(&mut line));
        }
        for c in word.chars() {
            if c != ' ' && measure(&line) + width(c) > room {
                lines.push(std::mem::take(&mut line));
            }
            line.push(c);
        }
    }
    lines.push(line);
    lines
}
