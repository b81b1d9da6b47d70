"""The word lists of languages other than English. They all apply at once, since a column may mix languages.

A word that is common in English belongs in none of them. Each list is its words with spaces between.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    common: str = ""  # they show that the text around is not English, and with a capital they open a sentence
    leading: str = ""  # abbreviations that end no sentence
    trailing: str = ""  # abbreviations that end one if a capital follows; one in both lists is trailing after a number
    dotted: str = ""  # abbreviations with a full stop inside
    elided: str = ""  # words that lose their vowel: l'Espagne
    after_colon: str = ""  # endings of an acronym or a number: EU:n
    before_ordinal: str = ""  # the words around a number with a full stop that show it to be an ordinal
    after_ordinal: str = ""
    numbering: str = ""  # before a numeral that is no ordinal: siglo XX
    after_open_hyphen: str = ""  # Ein- und Ausfuhr


LANGUAGES = {
    "German": Language(
        common="der die das und ist nicht ein eine einer einem einen den dem des im mit von zu zum zur auf für sich "
        "auch wurde wird werden sind aus bei nach als er sie es wir ich dass vom am um aber oder wie durch",
        leading="Hr Hrn Fr Hl hl Hrsg Dipl Ing Mag Mio Mrd Tsd Abs Abb Bd Bde Az Tel inkl exkl zzgl ggf evtl sog "
        "bspw insb ehem geb gest gegr engl lat franz griech dt kath Kap Anm Gebr",
        trailing="Str Jh Jhd Chr Aufl ff Okt Dez Std Min",
        dotted="v.Chr n.Chr z.Zt u.ä Dipl.-Ing",
        before_ordinal="der die das den dem des Der Die Das Den Dem Am im Im vom Vom zum Zum zur beim Beim ins ab Ab "
        "bis seit Seit sein seine seinem seinen seiner seines ihr ihre ihrem ihren ihrer ihres jeden als",
        after_ordinal="Januar Jänner Februar März April Mai Juni Juli August September Oktober November Dezember "
        "Jahrhundert Jahrhunderts Jh FC FSV FFC SC SV Bundesliga Liga Platz Rang Minute Spieltag Tag Runde Auflage "
        "Klasse Stock Weltkrieg Geburtstag Division Armee Mal",
        after_open_hyphen="und oder bzw sowie",
    ),
    "Dutch": Language(
        common="de het een en van dat niet zijn voor naar ook aan bij werd wordt heeft hij zij ze te op uit om maar "
        "deze dit ik er nog",
        leading="dhr mevr mw ir drs ing nr blz bv bijv resp tel fr zgn",
        trailing="enz jl mln mld",
        dotted="v.Chr n.Chr",
    ),
    "French": Language(
        common="le la les de des du un une et est dans que qui sur avec au aux pas il ils elle nous vous je ce cette "
        "ses sa ont été sont mais ne se l' d' qu' l’ d’ qu’",
        leading="MM Mgr Pr av bd éd tél",
        trailing="apr env chap",
        dotted="J.-C J.-P J.-M J.-L J.-F J.-B J.-J",
        elided="l d j m n s t c qu jusqu lorsqu puisqu quoiqu",
    ),
    "Spanish": Language(
        common="el la los las de del y en que un una por con para es se su sus al lo como pero fue ha este esta",
        leading="Sr Sres Srta Dra Dña Lic Ing Gral Avda Av Sta Sto Ud Uds Excmo pág núm aprox",
        trailing="Cía hab",
        numbering="siglo",
        dotted="EE.UU CC.OO JJ.OO FF.AA",
    ),
    "Portuguese": Language(
        common="os de da dos das em na nas nos um uma que com para por foi ao pelo pela mais seu sua ele ela e o",
        leading="sr sra dra prof Profa Eng Exmo av pág",
        trailing="Cia Ltda",
        numbering="século",
    ),
    "Italian": Language(
        common="il lo la gli le di del della dei delle che un una con nel nella al alla da dal si sono ha anche ed e",
        leading="Sig dott avv Ing Mons pag",
        trailing="ecc",
        numbering="secolo",
        elided="l d c un dell all dall nell sull coll quest quell nessun tutt anch cos dov com senz mezz sant",
    ),
    "Swedish": Language(
        common="och att det som en ett av med till den har inte om han hon jag vi var sig ska kan",
        leading="kl ca dvs resp tel",
        trailing="osv kr milj kap sid",
        dotted="t.ex bl.a m.fl fr.o.m f.Kr e.Kr",
        after_colon="s n t a e er ar en et erna arna",
        after_open_hyphen="och eller",
    ),
    "Danish": Language(
        common="og det som en et af med til den har ikke der de han hun jeg vi var sig skal kan fra blev er",
        leading="hr kl pr nr hhv jf Kgl Skt Chr tlf stk",
        trailing="kr pct mio mia mill osv mv kvm",
        dotted="bl.a f.eks m.fl",
        after_open_hyphen="og eller",
    ),
    "Norwegian": Language(
        common="og det som en et av med til den har ikke han hun jeg vi var seg skal kan fra ble er etter",
        leading="kl pr nr dvs jf pga evt",
        trailing="kr mill mrd osv",
        dotted="bl.a f.eks Fr.p Kr.F",
    ),
    "Finnish": Language(
        common="ja ei oli ovat se ole kun mutta joka jossa jonka kuin mukaan sen tai niin jo nyt ollut olla vuonna "
        "vuoden kanssa voi vain jos sekä myös että hän",
        leading="esim mm ns nk ks vrt tri engl ruots",
        trailing="mm jne ym yms eaa jaa ry milj",
        after_colon="n a ä ta tä na nä ssa ssä sta stä lla llä lta ltä lle ksi hun hin hen han hon hyn hän een iin "
        "aan ään o t s nnen",
    ),
    "Russian": Language(
        leading="г ул им пр просп пер пл св проф акад ген тов англ лат фр греч букв напр пос оз Дж",
        trailing="г гг вв тыс млн млрд руб коп долл др чел нем см стр ок род ум обл сокр",
    ),
    "Polish": Language(
        common="w z na nie jest że od po przez dla jak ale oraz jego czy za ze tym",
        leading="ul im św ks prof inż mgr gen płk np tzw tj godz ur zm woj pl ds",
        trailing="itd itp tys mln mld proc al ok",
        dotted="m.in",
    ),
    "Slovak": Language(
        common="sa na je v z aj ako ale som si zo pre bol bola sme ktorý",
        leading="napr tzv sv Ing Mgr MUDr JUDr PhDr ul",
        trailing="atď tis mil",
    ),
    "Croatian and Serbian": Language(
        common="je na se su da za od koji koja koje sa iz kao ali bi nije bio godine kako",
        leading="tzv tj npr sv prof mr br čl gđa engl",
        trailing="itd sl mil mlrd god",
    ),
    "Hungarian": Language(
        common="az hogy nem egy meg volt csak de ez azt vagy mint szerint",
        leading="pl kb ún ifj özv Szt",
        trailing="stb ill sz Kft Zrt Rt Bt Nyrt",
        after_open_hyphen="és vagy",
    ),
    "Romanian": Language(
        common="de la cu din pe un nu se ca fost este sunt pentru au al ale lui mai prin",
        leading="dl Dl dna Sf nr str Bd jud ing",
        trailing="alin",
    ),
    "Turkish": Language(
        common="ve bir bu ile da de olarak olan daha sonra gibi ise veya kadar en",
        leading="Doç Av Sn Hz Yrd bkz",
        trailing="vb vd Cad Sok Mah Şti",
        after_ordinal="Dünya Ordu Lig Cumhurbaşkanı",
    ),
}


def listed(name: str) -> list[str]:
    """One list's words in all the languages."""
    return sorted({word for language in LANGUAGES.values() for word in getattr(language, name).split()})
