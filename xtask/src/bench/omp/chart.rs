//! The chart of Keel's lead on each construct.

const LEFT: f64 = 270.0;
const TOP: f64 = 56.0;
const ROW: f64 = 24.0;
/// Pixels for each doubling.
const OCTAVE: f64 = 100.0;

/// An SVG picture with a bar for each ratio, on a logarithmic scale: to the right where Keel wins.
pub(super) fn draw(leads: &[(&str, f64)]) -> String {
    let x = |ratio: f64| LEFT + (ratio.clamp(0.5, 16.0).log2() + 1.0) * OCTAVE;
    let bottom = TOP + ROW * leads.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='830' height='{}' font-family='sans-serif' font-size='13'>
<rect width='100%' height='100%' fill='white'/>
<text x='12' y='26' font-size='15' font-weight='bold'>How many times faster Keel is than the best of libgomp 12, libgomp 16 and LLVM libomp 23</text>\n",
        bottom + 30.0
    );
    for ratio in [0.5, 1.0, 2.0, 4.0, 8.0, 16.0] {
        let (x, colour) = (x(ratio), if ratio == 1.0 { "black" } else { "#ddd" });
        svg += &format!("<path d='M{x} {} V{bottom}' stroke='{colour}'/>", TOP - 8.0);
        svg +=
            &format!("<text x='{x}' y='{}' text-anchor='middle'>{ratio}×</text>\n", bottom + 18.0);
    }
    for (index, &(title, lead)) in leads.iter().enumerate() {
        let (y, start, end) = (TOP + ROW * index as f64, x(lead.min(1.0)), x(lead.max(1.0)));
        let colour = if lead >= 1.0 { "#2b6cb0" } else { "#c53030" };
        svg += &format!(
            "<text x='{}' y='{text}' text-anchor='end'>{title}</text>\
             <rect x='{start:.0}' y='{y}' width='{:.0}' height='16' fill='{colour}'/>\
             <text x='{:.0}' y='{text}'>{lead:.2}</text>\n",
            LEFT - 8.0,
            end - start,
            end + 6.0,
            text = y + 13.0,
        );
    }
    svg + "</svg>\n"
}
