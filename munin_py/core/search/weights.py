"""What each kind of evidence is worth. scripts/trials/fit.py prints these tables.

docs/search-ranking.md says what each name means, and how they were fitted.
"""

# For every passage.
WEIGHTS = {
    "passage_words": 1.31,
    "entry_words": 0.61,
    "meaning": 0.86,
    "rare_words_meaning": 0.39,
    "like_everything": -0.21,
    "length": 1.42,
    "length_for_many": -0.55,
    "says_when": 1.04,
    "has_number": 1.23,
    "has_name": 0.8,
    "preference": 2.06,
}
# Added for a log in a thread, as far as it is one.
IN_THREADS = {
    "base": -2.05,
    "passage_words": 1.5,
    "coverage": 0.53,
    "meaning": -0.51,
    "rare_words_meaning": -0.0,
    "length": -0.99,
    "first_person": 0.71,
    "tells_of_a_time": 0.64,
    "asks": -0.32,
    "answers_neighbour": 0.47,
    "neighbours_words": 1.83,
    "further_words": 0.76,
    "best_neighbour": 0.89,
    "opens_with_keyword": 1.39,
}
# Added for a message of a chat with an assistant.
IN_CHATS = {
    "base": -4.42,
    "passage_words": 0.3,
    "meaning": -0.39,
    "rare_words_meaning": -0.35,
    "opens_message": 0.75,
    "assistant_unasked": -3.0,  # Below the fit's, so that a reply loses to what it repeats.
    "other_half": 0.43,
    "nearer_than_notes": 0.86,
}
