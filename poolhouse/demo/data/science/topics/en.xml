<?xml version="1.0" encoding="UTF-8"?>
<topics>
  <topic lang="en">
    <identifier>201</identifier>
    <title>Causes of bee decline</title>
    <description>Why are honey bees and wild bees declining?</description>
    <narrative>Highly relevant documents explain at least one cause. Documents that only mention the decline are partly relevant. The normal life of bees is not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>202</identifier>
    <title>Retreat of mountain glaciers</title>
    <description>How fast are mountain glaciers losing ice?</description>
    <narrative>Highly relevant documents give the extent or speed of the loss. Documents on its side effects are partly relevant. Sea ice and the shaping of landscapes are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>203</identifier>
    <title>How migrating birds navigate</title>
    <description>Which senses and cues do birds use to find their way on migration?</description>
    <narrative>Highly relevant documents explain a means of navigation. Descriptions of the routes that birds follow are partly relevant. Resting places and other animals are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>204</identifier>
    <title>Coral bleaching</title>
    <description>What makes corals bleach, and what happens to the reef afterwards?</description>
    <narrative>Highly relevant documents explain bleaching or its effects. A passing mention is partly relevant. The growth of reefs and other threats to coral are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>205</identifier>
    <title>Antibiotic resistance</title>
    <description>How do bacteria become resistant to antibiotics, and how does resistance spread?</description>
    <narrative>Highly relevant documents explain how resistance arises or spreads. Other treatments for resistant infections are partly relevant. The origin and normal action of antibiotics are not relevant.</narrative>
  </topic>
  <topic lang="en">
    <identifier>206</identifier>
    <title>Sleep and memory</title>
    <description>How does sleep affect learning and memory in people?</description>
    <narrative>Highly relevant documents describe an experiment or a mechanism. Forgetfulness or poor marks listed among the effects of short sleep are partly relevant. Animals and machines are not relevant.</narrative>
  </topic>
</topics>
