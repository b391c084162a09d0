<?xml version="1.0" encoding="UTF-8"?>
<topics>
  <topic lang="en">
    <identifier>101</identifier>
    <title>River flood damage</title>
    <description>Find reports on the damage and evacuations caused by river floods.</description>
    <narrative>Highly relevant documents describe a particular flood and its effect on people, homes or farmland. Documents on protection or insurance that mention a past flood are partly relevant. Damage from fire or wind is not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>102</identifier>
    <title>New cycle lanes</title>
    <description>Find reports on cycle lanes that a city has built or decided to build.</description>
    <narrative>Highly relevant documents name a particular lane or route. Calls for more lanes, and passing mentions of new ones, are partly relevant. Cycle races, footpaths and bus lanes are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>103</identifier>
    <title>Library opening hours</title>
    <description>Find reports on changes to the opening hours of public libraries.</description>
    <narrative>Highly relevant documents say that a library will open for longer or shorter hours. A change that is only being considered is partly relevant. Library events and the hours of other institutions are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>104</identifier>
    <title>Rising rents</title>
    <description>Find reports on the rise in rents for flats and houses.</description>
    <narrative>Highly relevant documents give the size or the causes of a rise. Documents that name high rents as one cause of another problem are partly relevant. Rents for shops, vehicles or equipment are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>105</identifier>
    <title>Public transport strikes</title>
    <description>Find reports on strikes by bus, tram, metro or train workers.</description>
    <narrative>Highly relevant documents report a strike that is planned, under way or settled. A passing mention of one is partly relevant. Strikes in other trades, freight included, and other disruptions are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>106</identifier>
    <title>Water restrictions in a drought</title>
    <description>Find reports on limits to the use of water that were imposed because of drought.</description>
    <narrative>Highly relevant documents say what is banned or rationed, for households or farms. Reports on a drought that may lead to limits are partly relevant. Prices, repairs and sewage are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>107</identifier>
    <title>Solar panels on public buildings</title>
    <description>Find reports on solar panels installed on schools, hospitals, town halls and other public buildings.</description>
    <narrative>Highly relevant documents are about such an installation or a plan for one. Panels mentioned as a detail of other work are partly relevant. Private homes, firms and solar farms are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>108</identifier>
    <title>Shortage of rural doctors</title>
    <description>Find reports on the lack of family doctors in villages and rural areas.</description>
    <narrative>Highly relevant documents describe a shortage or a measure against it. A passing mention is partly relevant. Shortages in cities, or of other professions, are not relevant.</narrative>
  </topic>
</topics>
