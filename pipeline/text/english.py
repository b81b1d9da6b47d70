"""The word lists that the token and sentence rules use for English."""

# Alternatives for regular expressions.
TITLES = (
    "Mr|Mrs|Ms|Dr|Drs|Prof|Sen|Rep|Gov|Gen|Col|Lt|Sgt|Capt|Maj|Adm|Rev|Hon|Pres|Messrs|Mme|Mlle|Sra|Mt|Ft|[vV]s|v|cf"
)
ABBREVIATIONS = (
    f"{TITLES}|mr|mrs|dr|St|st|Jr|Sr|Inc|inc|INC|Corp|CORP|Co|Ltd|LTD|Bros|Dept|dept|Univ|Assn|Ave|Blvd|Rd|Ste|"
    "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Sept|Oct|Nov|Dec|Mon|Tue|Tues|Wed|Thu|Thur|Thurs|Fri|"
    "Calif|Fla|Conn|Mich|Minn|Colo|Ariz|Tenn|Okla|Va|Ga|Md|"
    "etc|ect|approx|[eE]xt|[vV]ol|[fF]ig|Figs|Eq|pp|Nr|Nos|viz|Attn|Ph\\.D|bzw|usw|ca|vgl"
)
PREFIXES = (
    "e|re|co|un|de|ex|bi|non|pre|pro|anti|post|semi|mid|sub|mis|tri|vice|multi|inter|intra|ultra|neo|counter|over"
)
ENDINGS = (  # of host and file names
    "com|org|net|edu|gov|info|io|ai|uk|de|fr|ca|au|nz|ru|docx?|xlsx?|pdf|ppt|html?|txt|jpe?g|gif|png|zip|exe|js|py"
)
UNITS = "k|m|mm|cm|km|ft|mi|mg|kg|g|lbs?|oz|ml|[kmg]b|[mg]hz|mph|am|pm|hrs?|mins?|yrs?|bn|days?|weeks?|years?"
RUN_TOGETHER = [
    ("do|does|did|ca|wo|is|are|was|would|could|should|have", "nt"),
    *[("can", "not"), ("gon|wan", "na"), ("got", "ta"), ("i", "m|ve")],
]

# Abbreviations that may also end a sentence, and the words after them that show that they do.
MAY_END = ["etc.", "ect.", "Inc.", "Corp.", "Co.", "Ltd.", "Jr.", "Sr.", "a.m.", "p.m.", "U.S.", "U.K.", "D.C."]
OPENERS = [
    *("The", "A", "An", "This", "That", "These", "Those", "There", "It", "He", "She", "They", "We", "You", "I"),
    *("His", "Her", "Its", "Their", "Our", "My", "But", "And", "If", "In", "On", "At", "As", "When", "What", "How"),
    *("Why", "So", "Please", "However"),
]
# Before a full stop and a number, these end no sentence.
NUMBERING = ["No", "no", "Art", "art", "p", "Sec", "Ch"]

# In capitals these are more often words or acronyms, which end a sentence as any other does.
NOT_IN_CAPITALS = [
    "MS",
    "FT",
    "ADM",
    "CA",
    "VA",
    "GA",
    "MD",
    "PP",
    "CF",
    "EQ",
    "NR",
    "ECT",
    "FIG",
    "FIGS",
    "WED",
    "NOS",
]
DOLLARS = "US|R|A|C|S|HK|NZ|AU|CA|NT|CR|Cr"  # before $
# Words that show that the text around is English, and words that other languages have too.
COMMON = (
    "the and that with this you your have has were which from they their his its it be been would not but he she "
    "who what there about when said"
)
SHARED = "of to is was on by as we my are will can I"
# After a hyphen, even at a line's end, these are words of their own: Oslo-based.
AFTER_HYPHEN = (
    "based born led owned backed controlled held run made built bound style area wide like related linked funded "
    "sponsored speaking language listed registered brokered occupied ruled affiliated aligned allied supported "
    "educated headquartered inspired themed friendly known"
)
