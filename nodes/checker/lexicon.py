"""The English that the checker can read. Each entry is a regular expression of whole words.

By the time these are matched, names, citations and figures have been replaced by runs of ¤.
"""

_UNKNOWN = (
    r"unknown|untested|untried|unseen|unassessed|unrated|unmeasured|unexplored|undetermined"
    r"|no (?:\S+ ){0,3}(?:evidence|records?|data|attempts?|answers? on|history|information)"
    r"(?! (?:succeeded|was|went))|nothing (?:is known|to go)|absence of|blank|uncharted"
    r"|zero attempts|never had|not yet known|cannot be determined|(?<=: )new"
    r"|(?:not yet|never|not|n't|yet to|cannot|can't) (?:yet )?(?:been |be )?(?:seen?|met|meet"
    r"|tried|try|tested|attempt(?:ed)?|practi[sc]ed?|encounter(?:ed)?|assess(?:ed)?|judged?|rated?"
    r"|come up|come across|appeared|touched)|(?:is|brand|entirely|completely) new"
    r"|new (?:to|concept|ground|territory)"
)
_FAIR = (
    r"fair|partial(?:ly)?|partly|mixed|moderate(?:ly)?|middling|shaky|inconsistent|uneven|patchy"
    r"|developing|so-so|intermediate|average|hit[ -](?:and|or)[ -]miss|medium|halfway|up and down"
    r"|emerging|in between|wobbly|middle|getting there|in progress|coming along|okay|unsteady"
)
_GOOD = (
    r"good|strong(?:ly|est)?|solid(?:ly)?|secure(?:ly)?|mastered|proficient|excellent|firm(?:ly)?"
    r"|excel(?:s|led)?|strength|high|sound|robust|reliabl[ey]|fluent|comfortable|competent|great"
    r"|well[ -](?:established|learn\w+|understood|in hand)|clicked|down pat|the hang|dependable"
    r"|(?<=¤ )well|(?<=¤ )down|(?:knows|understands) it well"
)
_FAIL = r"fail|failing|fails at|weak(?:ness|est)?|poor(?:ly)?|low|deficient|inadequate|insufficient"
_RIGHT = (
    r"right(?:ly)?|correct(?:ly)?|succe(?:ed(?:s|ed|ing)?|ss(?:es|ful(?:ly)?)?)|solve[sd]?"
    r"|pass(?:e[sd])?|(?:do|did|go|goes|went) (?:\w+ )?(?:well|fine|smoothly|their way)"
    r"|nail(?:ed)?|aced?|managed?|cracked|bounced back|handled|accurately|spot on|flawless"
    r"|properly|work(?:ed)? out"
    r"|no (?:problem|trouble)|(?:error|mistake)-free|pull(?:ed)? it off|be fine"
)
_WRONG = (
    r"wrong(?:ly)?|incorrect(?:ly)?|miss(?:e[sd])?|missing (?=this|it)|mistakes?|errors?|erred"
    r"|mistaken(?:ly)?|mistook|unsuccessful(?:ly)?|fail(?:s|ed|ures?)|slipped|stumbled?"
    r"|trip(?:ped)? up|f[ae]ll short|flubbed|botched|faltered|came unstuck|drop(?:ped)?(?= ¤)"
    r"|(?:go|went) (?:badly|astray)|los[et] the marks?"
    r"|mis(?:label|read|identif|calculat|count|judg|appl)\w+"
)

# Each kind of word, by the value that it asserts. Earlier entries take their words first.
LEXICON = {
    "level": {
        "unknown": _UNKNOWN,
        "fair": _FAIR,
        "good": _GOOD,
        "fail": _FAIL,
        "trouble": r"struggl\w+|trouble\w*|difficult\w+ with|needs (?:\w+ )?(?:work|practice)",
    },
    "outcome": {"right": _RIGHT, "wrong": _WRONG},
    "got": {"right": r"g[eo]t(?:ting)?(?= it\b| this\b| ¤)"},  # alone, as in "they got #4"
    "cause": {
        "guess": r"guess\w*|luck[y]?|fluke|by chance",
        "slip": r"slip|careless(?:ness)?|lapse|oversight|one-off|blip|inattention",
        "gap": r"gaps?|misconceptions?|confus\w+|misunderst\w+|lack(?:s|ed|ing)?|incomplete"
        r"|mix(?:ed|es|ing)? up|belie(?:f|ve[sd]?)|thinks?|not know\w*|missing|backwards",
        "mastery": r"mastery|understand(?:s|ing)?|understood|know(?:s|ing|ledge)?|knew|grasp"
        r"|skill|competence|command|learn(?:ed|t|ing)|fluency",
    },
    "reason": {
        "": r"suggests?|shows?|indicates?|reflects?|points to|assum\w+|stems?|due to|c[ao]mes? from"
    },
    "future": {
        "": r"will|won't|\w+'ll|expect\w*|predict\w*|should|going to|forecast|verdict|bet"
        r"|anticipate\w*|(?:un)?likel(?:y|ier)|probabl[ey]|on course|towards?"
    },
    "chance": {"": r"chances?|probability|likelihood|odds|sure|confiden(?:t|ce)"},
    "others": {"": r"students|classmates|peers|the class"},
    # What no record can show.
    "personal": {
        "": r"absen(?:t|ces)|anxi\w+|nervous|stress(?:ed)?|tired|lazy|bored|(?:un)?motivat\w+"
        r"|enjoy\w*|(?:dis)?likes|loves?|hates?|favou?rite|hobb(?:y|ies)|homework|at home|family"
        r"|parents?|mother|father|siblings?|friends?|tutor\w*|attend\w+|ill|sick|sleep\w*|club"
        r"|dyslexi\w|adhd|gifted|years?|grader|cheat\w*|copied|weather|football|sports?|lunch"
        r"|holidays?|lessons?|classroom|revis(?:ed|ion)|studied|last (?:term|week|night|month)|keen"
    },
}

# Phrases whose words would otherwise be read as an outcome, a level or a negation.
IDIOMS = (
    r"\bthe (?:right|correct) (?:answer|option|choice|response|key)(?= (?:is|was|being|[A-Z]\b))"
    r"|(?:(?<=instead of )|(?<=rather than ))the (?:right|correct)"
    r"|\bright (?:now|after|before|away)|\b(?:good|strong|fair|solid|moderate|poor|high|low) "
    r"(?=chance|odds|probab|likel|sign|evidence|indicat|guide|reason|link|omen|predictor)"
    r"|\b(?:right|wrong) or (?:right|wrong)|\bthan (?:not|failure|success|right|wrong)\b"
    r"|\bnot only\b"
)
NEGATIONS = (
    r"\b(?:not|never|no|unlikely|unable|without|neither|nor|cannot|rather than|instead of|yet to"
    r"|lacks?|far from|hardly|nothing|none|doubt(?:ful)?|fail(?:s|ed)? to|hard to see"
    r"|surprised)|n't"
)
TRAILING_NEGATIONS = (
    r"(?:unlikely|improbable|doubtful|less likely|not expected|a surprise)(?! to| that)"
)
CONJUNCTIONS = "but|while|whereas|although|though|because|since|so|despite|given|after|unlike|then"
# Words that put an outcome among the student's other answers.
OTHER_ANSWERS = (
    "earlier|previous|prior|before|usually|often|other|later|most|record|so far|past|answers"
)
PAST = (
    "was|were|got|had|has|have|did|went|having|earlier|previous|past|recent|latest|last|possible"
    "|could"
)
SHORT_WORDS = "an|as|at|by|do|if|in|is|it|of|on|or|to"
FUNCTION_WORDS = "the|and|this|that|it|with|have|they|which|will|got|right|wrong"
