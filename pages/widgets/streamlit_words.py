"""The words of Streamlit's own controls, which `static/streamlit_words.js` translates in place."""

from core.common.language import tr, tr_noop

# By the CSS selector of where they appear, so that users' text elsewhere is left alone.
PHRASES = {
    "[data-testid=InputInstructions]": [
        tr_noop("Press Enter to apply"),
        tr_noop("Press Enter to submit form"),
        tr_noop("Press {value}+Enter to apply"),
        tr_noop("Press {value}+Enter to submit form"),
    ],
    "[data-testid=stFileUploaderDropzone]": [
        tr_noop("Upload"),
        tr_noop("Upload directories"),
        tr_noop("Add files"),
        tr_noop("{value} per file"),
        tr_noop("Drag and drop a file here"),
        tr_noop("Drag and drop files here"),
        tr_noop("Drag and drop directories here"),
    ],
    "[data-testid=stElementToolbar], [data-testid=stTooltipContent], .modebar": [
        tr_noop("Search"),
        tr_noop("Fullscreen"),
        tr_noop("Close fullscreen"),
        tr_noop("Show/hide columns"),
        tr_noop("Clear selection"),
        tr_noop("Copy to clipboard"),
        tr_noop("Copied"),
        tr_noop("Download plot as a PNG"),
        tr_noop("Zoom"),
        tr_noop("Pan"),
        tr_noop("Box Select"),
        tr_noop("Lasso Select"),
        tr_noop("Zoom in"),
        tr_noop("Zoom out"),
        tr_noop("Autoscale"),
        tr_noop("Reset axes"),
    ],
    "[data-testid^=stDataFrameColumn], .gdg-search-bar": [
        tr_noop("Sort ascending"),
        tr_noop("Sort descending"),
        tr_noop("Format"),
        tr_noop("Statistics"),
        tr_noop("Autosize"),
        tr_noop("Pin column"),
        tr_noop("Unpin column"),
        tr_noop("Hide column"),
        tr_noop("Select all"),
        tr_noop("Type to search"),
    ],
    "[data-testid=stSelectbox] input, [data-testid=stMultiSelect] input, [role=listbox]": [
        tr_noop("Choose an option"),
        tr_noop("Choose options"),
        tr_noop("No options to select"),
        tr_noop("No results"),
        tr_noop("Select all"),
        tr_noop("Add: {value}"),
    ],
    "[data-testid=stSkipToContent]": [tr_noop("Skip to main content")],
    "[data-testid=stTopNavSection]": [tr_noop("{value} more")],
    "[data-testid=stStatusWidget]": [tr_noop("Stop"), tr_noop("Connecting"), tr_noop("Error")],
}


def streamlit_words() -> dict[str, dict[str, str]]:
    """By selector, each phrase in the reader's language. It is empty for English."""
    translated = {
        selector: {phrase: tr(phrase) for phrase in phrases if tr(phrase) != phrase}
        for selector, phrases in PHRASES.items()
    }
    return {selector: words for selector, words in translated.items() if words}
