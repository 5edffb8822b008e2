//! Does with a remedy what a user would: reads where its code goes, and puts it there.

/// Returns the configuration with the remedy in it.
pub fn paste(config: &str, remedy: &str) -> String {
    let (sentences, code) = remedy.split_once("\n\n").unwrap();
    if !sentences.contains("where its comment says") {
        return paste_at(config, sentences, code);
    }
    let pieces = code.split("# ").skip(1);
    pieces.fold(config.to_owned(), |config, piece| {
        let (comment, code) = piece.split_once('\n').unwrap();
        paste_at(&config, comment, code.trim_end())
    })
}

fn paste_at(config: &str, sentences: &str, code: &str) -> String {
    let mut lines: Vec<String> = config.lines().map(str::to_owned).collect();
    let after = |start: &str| {
        let rest: &str = sentences.split_once(start)?.1;
        Some(rest.split(". ").next().unwrap().trim_end_matches('.'))
    };
    let added_to = ["Add this to ", "Add this block to ", "Add these blocks to "]
        .into_iter()
        .find_map(after);
    if let Some(place) = after("Set this in ") {
        code.lines().for_each(|line| set(&mut lines, place, line));
    } else if let Some(place) = added_to {
        lines.insert(opening_line(&lines, place) + 1, code.to_owned());
    } else {
        lines.push(code.to_owned());
    }
    if let Some(change) = after("set the principal_arn of ") {
        let (place, value) = change.split_once(" to ").unwrap();
        set(&mut lines, place, &format!("principal_arn = {value}"));
    }
    lines.join("\n") + "\n"
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

/// Replaces the argument, or adds it. The configurations are indented, so a block ends at its own indentation.
fn set(lines: &mut Vec<String>, place: &str, argument: &str) {
    let start: usize = opening_line(lines, place);
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let is_inside =
        |at: &usize| lines[*at].is_empty() || indentation(&lines[*at]) > indentation(&lines[start]);
    let old = (start + 1..lines.len())
        .take_while(is_inside)
        .find(|at| first_word(&lines[*at]) == first_word(argument));
    let indented: String = format!("{}{argument}", " ".repeat(indentation(&lines[start]) + 2));
    match old {
        Some(at) => lines[at] = indented,
        None => lines.insert(start + 1, indented),
    }
}

/// `place` is such as `module.eks`, `the vpc_config block of aws_eks_cluster.main` or `addons["a"] of module.eks`.
fn opening_line(lines: &[String], place: &str) -> usize {
    let (inner, block) = place.rsplit_once(" of ").unwrap_or(("", place));
    let header: String = match block.split_once('.').unwrap() {
        ("module", name) => format!("module \"{name}\" {{"),
        (type_name, name) => format!("resource \"{type_name}\" \"{name}\" {{"),
    };
    let start = lines.iter().position(|line| *line == header);
    let inner: &str = inner.trim_start_matches("the ").trim_end_matches(" block");
    let names = inner
        .split(['.', '[', ']', '"'])
        .filter(|name| !name.is_empty());
    names.fold(
        start.unwrap_or_else(|| panic!("there is no {block}")),
        |outer, name| {
            outer
                + lines[outer..]
                    .iter()
                    .position(|line| first_word(line) == name)
                    .unwrap()
        },
    )
}
