"""Short lists of function words: articles, pronouns, prepositions, conjunctions, auxiliaries."""

STOP_WORDS = {
    "ar": "أن أو أي إذا إلى إن التي الذي الذين الى ان او بعد بين تلك ثم حتى حول خلال ذلك على عن "
    "عند غير في قبل قد كان كانت كل كما كيف لا لكن لم لن ما ماذا متى مع من منذ هذا هذه هل هم هو هي "
    "و وفي ولا ومن",
    "cs": "a aby ale bude by byl byla bylo co do i jak jako je jsou k kde kdo která které který na "
    "ne nebo o od po pro při s se si ten to u v ve z za ze že",
    "de": "aber als am an auch auf aus bei bis das dass dem den der des die diese dieser dieses "
    "durch ein eine einem einen einer eines er es für haben hat ihr ihre im in ist mit nach nicht "
    "noch nur oder sein seine sich sie sind so über um und unter vom von vor wann war was welche "
    "welcher welches wenn wer werden wie wird wo wurde wurden zu zum zur",
    "en": "a about also an and any are as at be been but by can did do does for from had has have "
    "he her his how i if in into is it its no not of on or s she such t than that the their them "
    "then there these they this those to was we were what when where which who why will with "
    "would you",
    "es": "a al como cómo con cuál cuándo de del desde donde dónde e el él ella en entre era es "
    "esa ese esta está este fue ha han hay la las le lo los más ni no o para pero por que qué "
    "quién se ser si sin sobre son su sus también un una unos y",
    "fa": "آن از است اما او این با بر برای به بود تا چه در را شد شده که می نیز ها های هم و یا یک",
    "fi": "ei he hän ja joka jos jotka kanssa kuin kun mikä mitä mutta myös ne oli on ovat se sekä "
    "sen tai tämä että",
    "fr": "a à au aux avec c ce ces cette comment d dans de des du elle en est et été il ils j l "
    "la le les leur mais n ne on ont ou où par pas plus pour qu que quel quelle qui s sa se ses "
    "son sont sur un une y",
    "hi": "और इस उस एक का कि किस की के को कौन क्या गया जो तक तो था थी थे ने पर भी में यह या लिए वह "
    "से ही है हैं हो",
    "it": "a ai al alla anche che chi come con d da dal dalla degli dei del dell della delle di e "
    "è gli ha i il in l la le lo ma nel nell nella non o per più si sono su sul tra un una uno",
    "nl": "aan als bij dat de deze die dit door een en er heeft het hoe in is maar met naar niet "
    "of om ook op over te tot uit van voor was wat werd wie wordt worden zijn",
    "pt": "a à ao aos as com como da das de do dos e é em entre foi mais mas na não nas no nos o "
    "os ou para pela pelo por qual que quem são se seu sobre sua um uma",
    "ru": "а без бы был была были было в во где для до его ее её если же за и из или их к как "
    "какой когда кто ли на не но о об он она они от по при с со так также то у что это",
    "sv": "att av de den det där efter eller en ett för från han har hon hur i inte med men och "
    "om på som till under vad var vid är",
}
